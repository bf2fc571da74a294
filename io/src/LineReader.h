#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "potmap/io/PqrReader.h"

namespace PotMap {

/** Splits text into lines, hiding how it was saved: LF, CRLF or CR; UTF-8 or UTF-16; byte-order marks. */
class LineReader {
public:
    explicit LineReader(ByteSource source) : source(std::move(source)) {}

    /** The next line without its end, valid until the next call. Typographic spaces and minus signs become ASCII. */
    std::optional<std::string_view> next();

    /** The number of the latest line, from 1. */
    std::size_t lineNumber() const { return numLines; }
    /** Whether the file ended in the latest line. */
    bool isUnterminated() const { return unterminated; }

    /** Throw std::invalid_argument about the latest line. */
    [[noreturn]] void fail(const std::string& cause) const;

private:
    bool refill();
    void narrowUtf16(std::string& chunk) const;
    std::string_view withPlainCharacters(std::string_view line);

    ByteSource source;
    std::string buffer;
    std::string rewritten;
    std::size_t start = 0;
    std::size_t numLines = 0;
    bool started = false;
    bool afterCarriageReturn = false;
    bool unterminated = false;
    /** For UTF-16, the index of the low byte in each pair. */
    std::optional<std::size_t> lowByte;
};

}  // namespace PotMap
