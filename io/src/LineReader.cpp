#include "LineReader.h"

#include <array>
#include <stdexcept>

namespace PotMap {
namespace {

constexpr std::size_t ChunkSize = 1 << 16;

struct Replacement {
    std::string_view utf8;
    unsigned utf16;
    std::string_view plain;
};

/** A byte-order mark, which `cat` leaves in mid-file too; a no-break space; a minus sign; an en dash. */
constexpr std::array<Replacement, 4> Replacements{{{"\xEF\xBB\xBF", 0xFEFF, ""},
                                                   {"\xC2\xA0", 0xA0, " "},
                                                   {"\xE2\x88\x92", 0x2212, "-"},
                                                   {"\xE2\x80\x93", 0x2013, "-"}}};

}  // namespace

void LineReader::fail(const std::string& cause) const {
    throw std::invalid_argument("line " + std::to_string(numLines) + ": " + cause);
}

void LineReader::narrowUtf16(std::string& chunk) const {
    const std::size_t low = lowByte.value_or(0);
    std::string narrow;
    for (std::size_t i = 0; i + 1 < chunk.size(); i += 2) {
        const unsigned code =
            static_cast<unsigned char>(chunk[i + low]) + 256U * static_cast<unsigned char>(chunk[i + 1 - low]);
        std::string_view text = code < 0x80 ? std::string_view(&chunk[i + low], 1) : "?";
        for (const Replacement& replacement : Replacements) {
            text = code == replacement.utf16 ? replacement.plain : text;
        }
        narrow += text;
    }
    chunk = std::move(narrow);
}

bool LineReader::refill() {
    // Chunks are filled completely, so that no UTF-16 pair is split between two.
    std::string chunk(ChunkSize, '\0');
    std::size_t size = 0;
    while (size < ChunkSize) {
        const std::size_t count = source(&chunk[size], ChunkSize - size);
        if (count == 0) {
            break;
        }
        size += count;
    }
    chunk.resize(size);
    if (!started && (chunk.rfind("\xFF\xFE", 0) == 0 || chunk.rfind("\xFE\xFF", 0) == 0)) {
        lowByte = chunk[0] == '\xFF' ? 0 : 1;
    }
    started = true;
    if (lowByte) {
        narrowUtf16(chunk);
    }
    buffer.erase(0, start);
    start = 0;
    buffer += chunk;
    return size > 0;
}

std::string_view LineReader::withPlainCharacters(std::string_view line) {
    rewritten.clear();
    while (!line.empty()) {
        std::string_view from = line.substr(0, 1);
        std::string_view to = from;
        for (const Replacement& replacement : Replacements) {
            if (line.substr(0, replacement.utf8.size()) == replacement.utf8) {
                from = replacement.utf8;
                to = replacement.plain;
            }
        }
        rewritten += to;
        line.remove_prefix(from.size());
    }
    return rewritten;
}

std::optional<std::string_view> LineReader::next() {
    if (afterCarriageReturn && (start < buffer.size() || refill()) && buffer[start] == '\n') {
        start++;
    }
    std::size_t length = 0;
    unsigned allBits = 0;
    do {
        const char* text = buffer.c_str() + start;  // Its final null ends the scan.
        for (; text[length] > '\r' || (text[length] != '\n' && text[length] != '\r' && text[length] != 0); length++) {
            allBits |= static_cast<unsigned char>(text[length]);
        }
        unterminated = start + length == buffer.size();
    } while (unterminated && length <= MaxPqrLineLength && refill());
    if (unterminated && length == 0) {
        return std::nullopt;
    }
    numLines++;
    if (length > MaxPqrLineLength) {
        fail("longer than the limit of " + std::to_string(MaxPqrLineLength) + " characters");
    }
    const char end = buffer[start + length];
    if (!unterminated && end == 0) {
        fail("holds a null byte, so the file is binary or damaged");
    }
    afterCarriageReturn = end == '\r';
    const std::string_view line(&buffer[start], length);
    start += length + (unterminated ? 0 : 1);
    return allBits < 0x80 ? line : withPlainCharacters(line);
}

}  // namespace PotMap
