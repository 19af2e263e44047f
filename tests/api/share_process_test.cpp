// Sharing with a second process, which has a device of its own and may be killed.
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/sharing.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

// Room for one message's descriptors.
struct Envelope {
    explicit Envelope(vidmm_share& share) : bytes{share.record, sizeof share.record} {}

    iovec bytes;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(vidmm_share::fds))> control{};
    msghdr message{.msg_iov = &bytes,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
};

void send_share(int socket, Share share) {
    const size_t size = share.get()->fd_count * sizeof(int);
    Envelope envelope(*share.get());
    envelope.bytes.iov_len = share.get()->record_size;
    envelope.message.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message);
    *rights = {CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), share.get()->fds, size);
    REQUIRE(sendmsg(socket, &envelope.message, 0) > 0);
}

Share receive_share(int socket) {
    Share share;
    Envelope envelope(*share.get());
    const ssize_t size = recvmsg(socket, &envelope.message, 0);
    const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message);
    REQUIRE(size > 0 && rights != nullptr);
    share.get()->record_size = static_cast<uint32_t>(size);
    share.get()->fd_count = static_cast<uint32_t>((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(share.get()->fds, CMSG_DATA(rights), share.get()->fd_count * sizeof(int));
    return share;
}

// Made before the test opens a device, so that nothing of Vulkan is inherited.
class SecondProcess {
public:
    // It runs `body`, says whether all went well, and then waits to be killed.
    SecondProcess(Driver driver, const std::function<void(Rig&, int socket)>& body) {
        std::array<int, 2> ends{};
        REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
        id_ = fork();
        REQUIRE(id_ >= 0);
        socket = ends[id_ == 0];
        close(ends[id_ != 0]);
        if (id_ == 0) serve(driver, body);
    }
    ~SecondProcess() {
        kill();
        close(socket);
    }
    SecondProcess(const SecondProcess&) = delete;
    SecondProcess& operator=(const SecondProcess&) = delete;

    void await_success() const {
        char verdict = 0;
        REQUIRE(read(socket, &verdict, 1) == 1);
    }
    void kill() {
        if (id_ == 0) return;
        ::kill(id_, SIGKILL);
        waitpid(std::exchange(id_, 0), nullptr, 0);
    }

    int socket = -1;

private:
    [[noreturn]] void serve(Driver driver, const std::function<void(Rig&, int)>& body) const {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        try {
            Rig rig({.driver = driver});
            body(rig, socket);
            rig.drain();
            for (const std::string& problem : rig.take_problems()) throw Failure(problem);
            REQUIRE(write(socket, "", 1) == 1);
            pause();
        } catch (const std::exception& error) {
            std::fprintf(stderr, "The second process failed: %s\n", error.what());
        }
        _exit(1);
    }

    pid_t id_ = 0;
};

// Scenario 19
TEST_ON_BOTH(SharingProcesses, SmallImagesKeepTheirColoursAfterTheCreatorIsKilled) {
    const Spec spec{.format = kRgba8, .width = 256, .height = 256};
    const std::array<Bytes, 2> colours{{{255, 0, 0, 255}, {0, 0, 255, 255}}};
    const auto filled_with = [](const Bytes& colour) {
        Bytes texels(colour.size() * 256 * 256);
        for (size_t at = 0; at < texels.size(); at += 4) std::memcpy(&texels[at], colour.data(), 4);
        return texels;
    };
    SecondProcess creator(driver, [&](Rig& rig, int socket) {
        for (const Bytes& colour : colours) {
            const vidmm_resource image = create_shared(rig, {spec});
            const Bytes texels = filled_with(colour);
            acquire(rig, image, 0);
            SERVED(vidmm_upload(rig.mm, image, nullptr, texels.data(), texels.size()));
            release(rig, image, 1);
            send_share(socket, export_shared(rig, image));
        }
    });
    Rig rig({.driver = driver});
    Rig other_device({.driver = driver, .profile = Profile::integrated});
    const size_t descriptors = open_descriptors();
    {
        const std::array shares{receive_share(creator.socket), receive_share(creator.socket)};
        creator.await_success();
        const vidmm_resource red = open_shared(rig, shares[0], {spec});
        REQUIRE(!query_shared(rig, red).is_only_view);
        creator.kill();
        REQUIRE(query_shared(rig, red).is_only_view);
        const std::array views{red, open_shared(rig, shares[1], {spec})};
        other_device.expect(VIDMM_ERROR_OTHER_DEVICE, CALL(try_open(other_device.mm, shares[0])));
        for (size_t i = 0; i < views.size(); ++i) {
            acquire(rig, views[i], 1);
            REQUIRE(rig.download(views[i], parts_of(spec)[0]) == filled_with(colours[i]));
            rig.destroy(views[i]);
        }
    }
    rig.drain();
    REQUIRE(open_descriptors() == descriptors);
}

TEST_ON_BOTH(SharingProcesses, TakeTurnsUntilTheHolderIsKilled) {
    constexpr uint64_t kFrames = 10;
    const std::vector<Spec> specs{{.format = kRgba8, .width = 32, .height = 32}, {}};
    SecondProcess producer(driver, [&](Rig& rig, int socket) {
        const vidmm_resource view = open_shared(rig, receive_share(socket), specs);
        for (uint64_t frame = 1;; ++frame) {
            OK(vidmm_acquire_shared(rig.mm, view, 0, VIDMM_NO_LIMIT));
            write_on_gpu(rig, view, 10 * frame);
            if (frame > kFrames) return;
            release(rig, view, frame);
        }
    });
    Rig rig({.driver = driver});
    const vidmm_resource original = create_shared(rig, specs);
    // An export that is kept must not keep the holder alive.
    const Share kept = export_shared(rig, original);
    send_share(producer.socket, export_shared(rig, original));
    for (uint64_t frame = 1; frame <= kFrames; ++frame) {
        OK(vidmm_acquire_shared(rig.mm, original, frame, VIDMM_NO_LIMIT));
        expect_on_gpu(rig, original, 10 * frame);
        release(rig, original, 0);
    }
    producer.await_success();

    const auto wait = [&] {
        GIVES(VIDMM_ABANDONED, vidmm_acquire_shared(rig.mm, original, 99, VIDMM_NO_LIMIT));
    };
    GIVES(VIDMM_TIMEOUT, vidmm_acquire_shared(rig.mm, original, 0, 1'000'000));
    std::atomic<bool> stop = false;
    run_threads({wait, [&] { producer.kill(); }}, stop);

    write_on_gpu(rig, original, 1);
    release(rig, original, 5);
    const vidmm_resource successor = open_shared(rig, kept, specs);
    acquire(rig, successor, 5);
    expect_on_gpu(rig, successor, 1);
}

TEST(SharingProcesses, AChildThatTheHolderForkedDoesNotKeepItAlive) {
    SecondProcess holder(Driver::host, [](Rig& rig, int socket) {
        acquire(rig, open_shared(rig, receive_share(socket), {{}}), 0);
        const pid_t helper = fork();
        REQUIRE(helper >= 0);
        // It lives until the test closes the other end.
        if (char nothing = 0; helper == 0) _exit(read(socket, &nothing, 1) != 0);
    });
    Rig rig;
    const vidmm_resource original = create_shared(rig, {{}});
    send_share(holder.socket, export_shared(rig, original));
    holder.await_success();
    GIVES(VIDMM_TIMEOUT, vidmm_acquire_shared(rig.mm, original, 0, 0));
    holder.kill();
    GIVES(VIDMM_ABANDONED, vidmm_acquire_shared(rig.mm, original, 0, 0));
    REQUIRE(query_shared(rig, original).is_only_view);
}

}  // namespace
}  // namespace vidmm::test
