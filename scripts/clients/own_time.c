/* Preloaded into a client, it writes the CPU time of the client's own threads, in microseconds, to
 * the file $OWN_TIME_FILE. That is the whole process, less the threads that lavapipe and the
 * emulation start, which stand for the GPU. Their work inside the client's calls still counts.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct GpuThread {
    void* (*routine)(void*);
    void* argument;
    clockid_t clock;
    int has_ended;
    long long microseconds; /* Once it has ended. */
    struct GpuThread* next;
} GpuThread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GpuThread* gpu_threads; /* Guarded by the lock, as are their members. */

static long long microseconds(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

static void end_gpu_thread(void* pointer) {
    GpuThread* thread = pointer;
    pthread_mutex_lock(&lock);
    thread->microseconds = microseconds(thread->clock);
    thread->has_ended = 1;
    pthread_mutex_unlock(&lock);
}

static void* run_gpu_thread(void* pointer) {
    GpuThread* thread = pointer;
    void* result = NULL;
    pthread_mutex_lock(&lock);
    pthread_getcpuclockid(pthread_self(), &thread->clock);
    thread->next = gpu_threads;
    gpu_threads = thread;
    pthread_mutex_unlock(&lock);
    pthread_cleanup_push(end_gpu_thread, thread);
    result = thread->routine(thread->argument);
    pthread_cleanup_pop(1);
    return result;
}

int pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) {
    __typeof__(pthread_create)* create = dlsym(RTLD_NEXT, "pthread_create");
    Dl_info owner;
    if (!dladdr(routine, &owner) ||
        !(strstr(owner.dli_fname, "libvulkan_lvp") || strstr(owner.dli_fname, "vidmm_emulate"))) {
        return create(id, attributes, routine, argument);
    }
    GpuThread* thread = malloc(sizeof *thread);
    if (thread == NULL) abort();
    *thread = (GpuThread){routine, argument};
    return create(id, attributes, run_gpu_thread, thread);
}

/* If no thread of the driver was recognised, the figure would be wrong, and there is none. */
__attribute__((destructor)) static void write_own_time(void) {
    pthread_mutex_lock(&lock);
    long long own = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (const GpuThread* thread = gpu_threads; thread != NULL; thread = thread->next) {
        own -= thread->has_ended ? thread->microseconds : microseconds(thread->clock);
    }
    const char* path = getenv("OWN_TIME_FILE");
    FILE* file = gpu_threads != NULL && path != NULL ? fopen(path, "w") : NULL;
    pthread_mutex_unlock(&lock);
    if (file == NULL) return;
    fprintf(file, "%lld\n", own);
    fclose(file);
}
