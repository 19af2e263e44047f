/* Linked into every executable of a sanitizer build, so that each runs cleanly when started by hand
 * as well as under CTest. The Vulkan driver and layers are not built with the sanitizers. */

/* The runtime guesses the extent of a loaded library's thread-local storage, and at some addresses
 * guesses wrong and crashes in the leak check. */
const char* __asan_default_options(void) {
    return "intercept_tls_get_addr=0";
}

const char* __lsan_default_suppressions(void) {
    return "leak:libvulkan_lvp.so\n"
           "leak:libLLVM\n"
           "leak:libVkLayer_khronos_validation.so\n";
}

const char* __lsan_default_options(void) {
    return "print_suppressions=0";
}

const char* __tsan_default_suppressions(void) {
    return "race:libvulkan_lvp.so\n"
           "race:libLLVM\n"
           "race:libVkLayer_khronos_validation.so\n"
           /* An emulated cache is written back while another thread writes through its lock. */
           "race:flush_open_writes\n"
           /* The layer takes its own locks in both orders. The host device's tests check ours. */
           "deadlock:libVkLayer_khronos_validation.so\n";
}

const char* __ubsan_default_options(void) {
    return "print_stacktrace=1";
}

#ifdef VIDMM_KEEP_LIBRARIES_LOADED
/* The Vulkan loader unloads the driver with the last instance. What the driver's globals point to
 * would then look leaked, from frames with no library name for a suppression to match. */
int dlclose(void* library) {
    (void)library;
    return 0;
}
#endif
