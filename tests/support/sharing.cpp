#include "support/sharing.hpp"

#include <dirent.h>

#include <deque>

#include "support/work.hpp"

namespace vidmm::test {
namespace {

Resources buffers_and_images(Rig& rig, vidmm_resource view) {
    const Resources children = rig.children(view);
    return children.empty() ? Resources{view} : children;
}

vidmm_resource adopt_view(Rig& rig, vidmm_resource view, const std::vector<Spec>& specs) {
    const Resources parts = buffers_and_images(rig, view);
    REQUIRE(parts.size() == specs.size());
    for (size_t i = 0; i < parts.size(); ++i) rig.adopt(parts[i], specs[i]);
    return view;
}

}  // namespace

Spec pinned(Spec spec) {
    spec.residence = VIDMM_PINNED;
    return spec;
}

vidmm_result try_create_shared(vidmm_manager* mm, const std::vector<Spec>& specs,
                               const vidmm_group_desc* group, vidmm_resource* resource) {
    std::deque<Description> descriptions;
    std::vector<vidmm_shared_child> children;
    for (const Spec& spec : specs) {
        const Description& described = descriptions.emplace_back(spec);
        children.push_back(spec.is_image() ? vidmm_shared_child{.image = &described.image}
                                           : vidmm_shared_child{.buffer = &described.buffer});
    }
    const vidmm_shared_desc desc =
        group == nullptr
            ? vidmm_shared_desc{.buffer = children[0].buffer, .image = children[0].image}
            : vidmm_shared_desc{.group = group,
                                .children = children.data(),
                                .child_count = static_cast<uint32_t>(children.size())};
    return vidmm_create_shared(mm, &desc, resource);
}

vidmm_result try_open(vidmm_manager* mm, const Share& share) {
    const vidmm_open_desc desc{.share = share.get()};
    vidmm_resource view = 1;
    const vidmm_result result = vidmm_open_shared(mm, &desc, &view);
    REQUIRE((result == VIDMM_OK) == (view != 0));
    return result;
}

vidmm_resource create_shared(Rig& rig, std::vector<Spec> specs) {
    for (Spec& spec : specs) spec = pinned(spec);
    const vidmm_group_desc group{.name = "chain"};
    vidmm_resource view = 0;
    SERVED(try_create_shared(rig.mm, specs, specs.size() > 1 ? &group : nullptr, &view));
    return adopt_view(rig, view, specs);
}

Share export_shared(Rig& rig, vidmm_resource resource) {
    Share share;
    OK(vidmm_export_shared(rig.mm, resource, share.get()));
    return share;
}

vidmm_resource open_shared(Rig& rig, const Share& share, const std::vector<Spec>& specs,
                           uint32_t queue) {
    const vidmm_open_desc desc{.queue = queue, .share = share.get()};
    vidmm_resource view = 0;
    SERVED(vidmm_open_shared(rig.mm, &desc, &view));
    return adopt_view(rig, view, specs);
}

vidmm_shared_info query_shared(Rig& rig, vidmm_resource resource) {
    vidmm_shared_info info{.struct_size = sizeof info};
    OK(vidmm_query_shared(rig.mm, resource, &info));
    return info;
}

void acquire(Rig& rig, vidmm_resource resource, uint64_t key) {
    OK(vidmm_acquire_shared(rig.mm, resource, key, 0));
}

void release(Rig& rig, vidmm_resource resource, uint64_t key) {
    SERVED(vidmm_release_shared(rig.mm, resource, key, VIDMM_NO_LIMIT));
}

void write_on_gpu(Rig& rig, vidmm_resource view, uint64_t seed, uint32_t queue) {
    Work work(rig, queue);
    for (vidmm_resource part : buffers_and_images(rig, view)) work.overwrite(part, seed++);
    work.submit();
}

void expect_on_gpu(Rig& rig, vidmm_resource view, uint64_t seed, uint32_t queue) {
    Work work(rig, queue);
    for (vidmm_resource part : buffers_and_images(rig, view)) work.expect(part, seed++);
    work.submit();
}

size_t open_descriptors() {
    DIR* listing = opendir("/dev/fd");
    REQUIRE(listing != nullptr);
    size_t count = 0;
    while (readdir(listing) != nullptr) ++count;
    closedir(listing);
    return count;
}

}  // namespace vidmm::test
