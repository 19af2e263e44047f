#!/usr/bin/env python3
"""Prints src/layers/memory/registry.inc from the Vulkan registry: vulkan-registry.py vk.xml

An extension is listed as harmless unless it passes a VkDeviceMemory or a VkQueue in a way that is
not in HANDLED. Read what a new registry adds before committing the result.
"""
import sys
import textwrap
from xml.etree import ElementTree

# The layer translates these, or they take only memory that is external, and so never virtual.
HANDLED = {
    "VK_ANDROID_external_memory_android_hardware_buffer", "VK_EXT_pageable_device_local_memory",
    "VK_KHR_bind_memory2", "VK_KHR_buffer_device_address", "VK_KHR_external_memory_fd",
    "VK_KHR_map_memory2", "VK_KHR_swapchain", "VK_KHR_synchronization2", "VK_KHR_video_queue",
    "VK_NV_device_diagnostic_checkpoints", "VK_NV_external_memory_rdma", "VK_NV_low_latency2",
}
# These reach memory or queues in ways that moving pages would upset.
SPILL_ONLY = {
    "VK_EXT_descriptor_heap", "VK_KHR_internally_synchronized_queues", "VK_NVX_binary_import",
    "VK_NVX_image_view_handle", "VK_NV_cuda_kernel_launch", "VK_NV_external_compute_queue",
}


def main(path: str) -> None:
    root = ElementTree.parse(path).getroot()
    types = {node.get("name", ""): node for node in root.iterfind("types/type[@category='struct']")}
    commands = {node.findtext("proto/name", ""): node for node in root.iterfind("commands/command")}
    aliases = {node.get("name"): node.get("alias") for node in root.iterfind("*/*[@alias]")}

    def is_risky(name: str) -> bool:
        name = aliases.get(name) or name
        node = types.get(name, commands.get(name))
        return node is not None and any(
            used.text in ("VkDeviceMemory", "VkQueue") for used in node.iterfind("*/type"))

    harmless = []
    numbers = {}
    for part in [*root.iterfind("feature"), *root.iterfind("extensions/extension")]:
        name = part.get("name", "")
        for enum in part.iterfind("require/enum[@extends='VkStructureType'][@offset]"):
            number = int(enum.get("extnumber") or part.get("number", ""))
            numbers[enum.get("name")] = 10**9 + (number - 1) * 1000 + int(enum.get("offset", ""))
        if part.get("type") != "device" or "vulkan" not in part.get("supported", "").split(","):
            continue
        risky = any(is_risky(used.get("name", "")) for used in part.iterfind("require/*"))
        if name not in SPILL_ONLY and (name in HANDLED or not risky):
            harmless.append(name)
    for enum in root.iterfind(".//enum[@value]"):
        if enum.get("name", "").startswith("VK_STRUCTURE_TYPE_") and enum.get("value", "").isdigit():
            numbers[enum.get("name")] = int(enum.get("value", ""))

    words = []
    for node in types.values():
        members = node.findall("member")
        if "VkDeviceCreateInfo" not in node.get("structextends", "").split(","):
            continue
        kinds = [member.findtext("type", "") for member in members[2:]]
        if all(kind == "VkBool32" for kind in kinds) and members[0].get("values") in numbers:
            words.append((numbers[members[0].get("values")], len(kinds)))

    def table(declaration: str, items: list[str]) -> None:
        print(f"constexpr {declaration}[] = {{")
        print(textwrap.fill(" ".join(items), 100, initial_indent="    ", subsequent_indent="    "))
        print("};")

    print("// Made by scripts/vulkan-registry.py from the Khronos Group's Vulkan registry. Each is sorted.")
    table("std::string_view kHarmlessExtensions", [f'"{name[3:]}",' for name in sorted(harmless)])
    table("std::string_view kSpillOnlyExtensions", [f'"{name[3:]}",' for name in sorted(SPILL_ONLY)])
    table("FeatureStructure kFeatureStructures", [f"{{{a},{b}}}," for a, b in sorted(words)])


if __name__ == "__main__":
    main(sys.argv[1])
