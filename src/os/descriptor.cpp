#include "os/descriptor.hpp"

#include <cerrno>
#include <system_error>

#ifdef __linux__
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace vidmm::os {

void fail_to(const char* what) {
    const int cause = errno;
    core::fail(VIDMM_ERROR_SYSTEM, "cannot %s: %s", what,
               std::generic_category().message(cause).c_str());
}

#ifdef __linux__

std::optional<FileId> file_id(int descriptor) noexcept {
    struct stat status {};
    if (fstat(descriptor, &status) != 0) return {};
    return FileId{status.st_dev, status.st_ino};
}

void close_descriptor(int descriptor) noexcept {
    if (descriptor >= 0) close(descriptor);
}

Descriptor Descriptor::duplicate(int borrowed) {
    // In the place of a closed standard stream, it would receive what the program prints.
    const int copy = fcntl(borrowed, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0) fail_to("duplicate a file descriptor");
    return Descriptor(copy);
}

#else

std::optional<FileId> file_id(int) noexcept {
    return {};
}

void close_descriptor(int) noexcept {}

Descriptor Descriptor::duplicate(int) {
    core::fail(VIDMM_ERROR_NOT_SUPPORTED, "sharing needs Linux");
}

#endif

}  // namespace vidmm::os
