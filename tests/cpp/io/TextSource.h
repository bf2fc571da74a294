#pragma once

#include <algorithm>
#include <limits>
#include <string_view>

#include "potmap/io/PqrReader.h"

/** Serves `text`, which must outlive it, at most `piece` bytes at a time. */
inline PotMap::ByteSource textSource(std::string_view text,
                                     std::size_t piece = std::numeric_limits<std::size_t>::max()) {
    return [text, piece](char* buffer, std::size_t capacity) mutable {
        const std::size_t count = text.copy(buffer, std::min(piece, capacity));
        text.remove_prefix(count);
        return count;
    };
}
