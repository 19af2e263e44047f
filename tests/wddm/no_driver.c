/* A library that loads, and is no driver. */
int vidmm_no_driver(void) {
    return 0;
}
