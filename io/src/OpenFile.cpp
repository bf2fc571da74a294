#include <zlib.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "potmap/io/PqrReader.h"

namespace PotMap {

ByteSource openFile(const std::string& path) {
    gzFile opened = gzopen(path.c_str(), "rb");
    if (opened == nullptr) {
        throw std::invalid_argument(std::generic_category().message(errno));
    }
    const std::shared_ptr<gzFile_s> file(opened, gzclose);
    return [file](char* buffer, std::size_t capacity) {
        const int count = gzread(file.get(), buffer, static_cast<unsigned>(capacity));
        const int systemError = errno;
        int status = Z_OK;
        gzerror(file.get(), &status);
        if (status == Z_ERRNO) {
            throw std::invalid_argument(std::generic_category().message(systemError));
        }
        if (status != Z_OK) {
            throw std::invalid_argument(status == Z_BUF_ERROR ? "the gzip data is truncated"
                                                              : "the gzip data is corrupted");
        }
        return static_cast<std::size_t>(count);
    };
}

}  // namespace PotMap
