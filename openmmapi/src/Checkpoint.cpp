#include "Checkpoint.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <istream>
#include <ostream>
#include <type_traits>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are little-endian");

constexpr std::string_view Magic = "POTMAPCK";
constexpr std::uint32_t Version = 1;

[[noreturn]] void refuse(const std::string& cause) {
    throw OpenMM::OpenMMException("cannot load the checkpoint: " + cause);
}

std::uint32_t checksum(const std::string& bytes) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

class Writer {
public:
    std::string bytes;

    template <class T>
    void value(const T& item) {
        bytes.append(reinterpret_cast<const char*>(&item), sizeof(T));
    }
    template <class List>
    void list(const List& items) {
        value<std::uint64_t>(items.size());
        bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0]));
    }
};

class Reader {
public:
    explicit Reader(std::string_view bytes) : bytes(bytes) {}

    template <class T>
    void value(T& item) {
        std::memcpy(&item, take(1, sizeof(T)), sizeof(T));
    }
    template <class T>
    T next() {
        T item{};
        value(item);
        return item;
    }
    template <class List>
    void list(List& items) {
        const auto count = next<std::uint64_t>();
        const char* data = take(count, sizeof(items[0]));
        items.resize(count);
        std::copy_n(data, count * sizeof(items[0]), reinterpret_cast<char*>(items.data()));
    }

private:
    const char* take(std::size_t count, std::size_t itemSize) {
        if (count > bytes.size() / itemSize)
            refuse("it is corrupted (a field runs past the end)");
        const char* data = bytes.data();
        bytes.remove_prefix(count * itemSize);
        return data;
    }

    std::string_view bytes;
};

template <class Archive, class Layout>
void transferLayout(Archive& archive, Layout& layout) {
    archive.value(layout.first.grid.origin);
    archive.value(layout.first.grid.spacing);
    archive.value(layout.first.grid.size);
    archive.value(layout.first.box);
    archive.value(layout.first.target);
    archive.value(layout.sources.low);
    archive.value(layout.sources.high);
}

template <class Archive, class State>
void transferSums(Archive& archive, State& average) {
    archive.value(average.sums.numSamples);
    archive.value(average.sums.numSkipped);
    archive.value(average.sums.box);
    archive.list(average.sums.potential);
    archive.value(average.blocks.numBlocks);
    archive.list(average.blocks.points.mean);
    archive.list(average.blocks.points.squaredDeviations);
    for (int axis = 0; axis < 3; axis++) {
        archive.list(average.blocks.profiles[axis].mean);
        archive.list(average.blocks.profiles[axis].squaredDeviations);
        archive.list(average.blocks.lastProfiles[axis]);
        archive.list(average.blocks.squaredSteps[axis]);
    }
}

/** Reads in pieces, so that a corrupted length cannot ask for more memory than the stream holds. */
std::string readBytes(std::istream& stream, std::uint64_t count) {
    constexpr std::uint64_t piece = 1 << 24;
    std::string bytes;
    while (bytes.size() < count) {
        const std::size_t done = bytes.size();
        bytes.resize(done + std::min(piece, count - done));
        if (!stream.read(&bytes[done], static_cast<std::streamsize>(bytes.size() - done)))
            refuse("it is truncated, or its length is corrupted");
    }
    return bytes;
}

bool isConsistent(const Average& average) {
    const Grid grid = average.layout ? average.layout->first.grid : Grid();
    const BlockStatistics& blocks = average.blocks;
    const auto hasSize = [&](const std::vector<double>& values, std::size_t size) {
        return values.size() == (blocks.numBlocks > 0 ? size : 0);
    };
    bool consistent = average.sums.numSamples >= blocks.numBlocks && blocks.numBlocks >= 0 &&
                      (average.layout || average.sums.numSamples == 0) &&
                      1.0 * grid.size[0] * grid.size[1] * grid.size[2] <= MaxGridPoints &&
                      average.sums.potential.size() == grid.numPoints() &&
                      hasSize(blocks.points.mean, grid.numPoints()) &&
                      hasSize(blocks.points.squaredDeviations, grid.numPoints());
    for (int axis = 0; axis < 3; axis++) {
        const int size = grid.size[axis];
        consistent = consistent && (!average.layout || (size > 0 && grid.spacing[axis] > 0)) &&
                     hasSize(blocks.profiles[axis].mean, size) &&
                     hasSize(blocks.profiles[axis].squaredDeviations, size) &&
                     hasSize(blocks.lastProfiles[axis], size) && hasSize(blocks.squaredSteps[axis], size);
    }
    return consistent;
}

enum class GridKind : std::uint8_t { None, Fixed, Cell };

}  // namespace

void writeCheckpoint(std::ostream& stream, const Description& settings, std::int64_t step, const Average& average) {
    Writer body;
    body.value(step);
    body.value<std::uint64_t>(settings.size());
    for (const auto& [key, value] : settings) {
        body.list(key);
        body.list(value);
    }
    if (const auto& layout = average.layout) {
        body.value(layout->isCell ? GridKind::Cell : GridKind::Fixed);
        transferLayout(body, *layout);
    } else {
        body.value(GridKind::None);
    }
    transferSums(body, average);

    Writer header;
    header.value(Version);
    header.value(checksum(body.bytes));
    header.value<std::uint64_t>(body.bytes.size());
    for (const std::string_view part : {Magic, std::string_view(header.bytes), std::string_view(body.bytes)})
        stream.write(part.data(), static_cast<std::streamsize>(part.size()));
    if (!stream.flush())
        throw OpenMM::OpenMMException(
            "cannot write the checkpoint: the stream failed, perhaps because the disk is full");
}

Checkpoint readCheckpoint(std::istream& stream) {
    if (readBytes(stream, Magic.size()) != Magic)
        refuse("it is corrupted, or is not a potential map's checkpoint");
    const std::string headerBytes = readBytes(stream, 16);
    Reader header(headerBytes);
    const auto version = header.next<std::uint32_t>();
    if (version == 0)
        refuse("it is corrupted (its format version is 0)");
    if (version > Version)
        refuse(text("its format version, ", version, ", is newer than version ", Version,
                    ", which this release reads; upgrade openmm-potmap"));
    const auto expected = header.next<std::uint32_t>();
    const std::string bodyBytes = readBytes(stream, header.next<std::uint64_t>());
    if (checksum(bodyBytes) != expected)
        refuse("it is corrupted (the checksum does not match)");

    Reader body(bodyBytes);
    Checkpoint checkpoint;
    body.value(checkpoint.step);
    for (auto count = body.next<std::uint64_t>(); count > 0; count--) {
        std::string key;
        body.list(key);
        body.list(checkpoint.settings[key]);
    }
    if (const auto kind = body.next<GridKind>(); kind != GridKind::None) {
        GridLayout& layout = checkpoint.average.layout.emplace();
        layout.isCell = kind == GridKind::Cell;
        transferLayout(body, layout);
    }
    transferSums(body, checkpoint.average);
    if (!isConsistent(checkpoint.average))
        refuse("it is corrupted (its arrays do not fit its grid)");
    return checkpoint;
}

}  // namespace PotMap
