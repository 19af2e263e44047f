/* Passing an instance over a socket, and waiting for the process at its other end. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "frames.h"

union Rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(VIDMM_MAX_SHARE_FDS * sizeof(int))];
};

static void require_peer(int is_there) {
    if (is_there) return;
    fputs("The other process has gone.\n", stderr);
    exit(EXIT_FAILURE);
}

void send_instance(vidmm_manager* mm, vidmm_resource instance, int socket) {
    vidmm_share share = {0};
    CHECK(vidmm_export_shared(mm, instance, &share));

    const size_t size = share.fd_count * sizeof(int);
    union Rights rights = {
        .header = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), share.fds, size);
    const struct msghdr message = {.msg_iov = &(struct iovec){share.record, share.record_size},
                                   .msg_iovlen = 1,
                                   .msg_control = &rights,
                                   .msg_controllen = CMSG_SPACE(size)};
    require_peer(sendmsg(socket, &message, 0) > 0);
    vidmm_close_share(&share);

    char opened;
    require_peer(read(socket, &opened, 1) == 1);
}

vidmm_resource receive_instance(vidmm_manager* mm, int socket) {
    vidmm_share share = {0};
    union Rights rights;
    struct msghdr message = {.msg_iov = &(struct iovec){share.record, sizeof share.record},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    const ssize_t size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    require_peer(size > 0 && message.msg_controllen != 0);
    share.record_size = (uint32_t)size;
    share.fd_count = (uint32_t)((rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
    CHECK(share.fd_count > VIDMM_MAX_SHARE_FDS);
    memcpy(share.fds, CMSG_DATA(&rights.header), share.fd_count * sizeof(int));

    vidmm_resource instance;
    CHECK_WITH_FLUSHES(mm, vidmm_open_shared(mm, &(vidmm_open_desc){.share = &share}, &instance));
    vidmm_close_share(&share);
    require_peer(write(socket, "", 1) == 1);
    return instance;
}

void acquire_with_key(vidmm_manager* mm, vidmm_resource instance, uint64_t key) {
    /* A process that dies holding the mutex abandons it. One that dies without it leaves this
     * instance the only one, and the key never comes. */
    vidmm_shared_info info = {0};
    vidmm_result result;
    do {
        CHECK(vidmm_query_shared(mm, instance, &info));
        result = vidmm_acquire_shared(mm, instance, key, 100000000);
    } while (result == VIDMM_TIMEOUT && !info.is_only_view);
    require_peer(result != VIDMM_ABANDONED && result != VIDMM_TIMEOUT);
    CHECK(result);
}
