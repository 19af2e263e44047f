/* A library that exports a function outside the API, and none of those inside it. */
int planted_export(void) {
    return 0;
}
