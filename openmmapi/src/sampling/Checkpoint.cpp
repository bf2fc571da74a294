#include "sampling/Checkpoint.h"

#include <zlib.h>

#include <istream>
#include <ostream>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"
#include "sampling/ByteReader.h"

namespace PotMap {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are little-endian");

constexpr std::string_view Magic = "POTMAPCK";
constexpr std::uint32_t Version = 2;

[[noreturn]] void refuse(const std::string& cause) {
    throw std::invalid_argument(cause);
}

std::uint32_t extendChecksum(std::uint32_t checksum, std::string_view bytes) {
    return bytes.empty() ? checksum : crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/** Give `sink` the bytes that ByteReader::next() reads. */
template <class Sink, class T>
void put(const Sink& sink, const T& item) {
    if constexpr (std::is_trivially_copyable_v<T>) {
        sink({reinterpret_cast<const char*>(&item), sizeof(T)});
    } else {
        put<Sink, std::uint64_t>(sink, item.size());
        if constexpr (std::is_same_v<T, std::vector<std::string>>)
            for (const std::string& line : item)
                put(sink, line);
        else
            sink({reinterpret_cast<const char*>(item.data()), item.size() * sizeof(item[0])});
    }
}

template <class Sink>
void putBody(const Sink& sink, const Checkpoint& checkpoint) {
    put(sink, checkpoint.step);
    put<Sink, std::uint64_t>(sink, checkpoint.settings.size());
    for (const auto& [key, value] : checkpoint.settings) {
        put(sink, key);
        put(sink, value);
    }
    put<Sink, std::uint64_t>(sink, checkpoint.state.fields.size());
    for (const auto& [name, value] : checkpoint.state.fields) {
        put(sink, name);
        put(sink, static_cast<std::uint8_t>(value.index()));
        std::visit([&](const auto& item) { put(sink, item); }, value);
    }
}

template <std::size_t Index = 0>
Record::Value readValue(ByteReader& body, std::size_t type) {
    if constexpr (Index == std::variant_size_v<Record::Value>)
        refuse("it is corrupted (a field has an unknown type)");
    else if (type == Index)
        return body.next<std::variant_alternative_t<Index, Record::Value>>();
    else
        return readValue<Index + 1>(body, type);
}

Record readRecord(ByteReader& body) {
    Record record;
    for (auto count = body.next<std::uint64_t>(); count > 0; count--) {
        const auto name = body.next<std::string>();
        record.set(name, readValue(body, body.next<std::uint8_t>()));
    }
    return record;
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

}  // namespace

void writeCheckpoint(std::ostream& stream, const Checkpoint& checkpoint) {
    std::uint32_t checksum = 0;
    std::uint64_t length = 0;
    const auto measure = [&](std::string_view bytes) {
        checksum = extendChecksum(checksum, bytes);
        length += bytes.size();
    };
    const auto write = [&](std::string_view bytes) {
        stream.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    };
    putBody(measure, checkpoint);
    write(Magic);
    put(write, Version);
    put(write, checksum);
    put(write, length);
    putBody(write, checkpoint);
    if (!stream.flush())
        throw OpenMM::OpenMMException(
            "cannot write the checkpoint: the stream failed, perhaps because the disk is full");
}

Checkpoint readCheckpoint(std::istream& stream) {
    if (readBytes(stream, Magic.size()) != Magic)
        refuse("it is corrupted, or is not a potential map's checkpoint");
    const std::string headerBytes = readBytes(stream, 16);
    ByteReader header(headerBytes);
    const auto version = header.next<std::uint32_t>();
    if (version == 0)
        refuse("it is corrupted (its format version is 0)");
    if (version > Version)
        refuse(text("its format version, ", version, ", is newer than version ", Version,
                    ", which this release reads; upgrade openmm-potmap"));
    const auto expected = header.next<std::uint32_t>();
    const std::string bodyBytes = readBytes(stream, header.next<std::uint64_t>());
    if (extendChecksum(0, bodyBytes) != expected)
        refuse("it is corrupted (the checksum does not match)");

    ByteReader body(bodyBytes);
    Checkpoint checkpoint;
    checkpoint.step = body.next<std::int64_t>();
    for (auto count = body.next<std::uint64_t>(); count > 0; count--) {
        const auto key = body.next<std::string>();
        checkpoint.settings[key] = body.next<std::string>();
    }
    checkpoint.state = version == 1 ? readVersion1(body, checkpoint.settings) : readRecord(body);
    return checkpoint;
}

}  // namespace PotMap
