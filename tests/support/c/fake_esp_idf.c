/* USB is stdin and stdout, and the microphone counts, several times faster than real time. */
#include "fake_esp_idf.h"

#include <poll.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "microphone.h"

void xSemaphoreTake(SemaphoreHandle_t semaphore, int ticks)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    int64_t ns = deadline.tv_nsec + ticks * INT64_C(1000000);
    deadline.tv_sec += ns / 1000000000;
    deadline.tv_nsec = ns % 1000000000;
    sem_timedwait(semaphore, &deadline);
}

static void *run_task(void *task)
{
    (*(void (**)(void *))task)(NULL);
    return NULL;
}

BaseType_t xTaskCreate(void (*task)(void *), const char *name, int stack, void *data, int priority, void *out)
{
    static void (*tasks[4])(void *);
    static size_t count;
    pthread_t thread;
    (void)name, (void)stack, (void)data, (void)priority, (void)out;
    tasks[count] = task;
    return pthread_create(&thread, NULL, run_task, &tasks[count++]) == 0;
}

int usb_serial_jtag_read_bytes(void *bytes, size_t size, int ticks)
{
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, ticks) <= 0) {
        return 0;
    }
    ssize_t count = read(STDIN_FILENO, bytes, size);
    if (count <= 0) {
        _exit(0);
    }
    return (int)count;
}

int usb_serial_jtag_write_bytes(const void *bytes, size_t size, int ticks)
{
    (void)ticks;
    return (int)write(STDOUT_FILENO, bytes, size);
}

const esp_app_desc_t *esp_app_get_description(void)
{
    static const esp_app_desc_t app = {"1.0", "cores3_rig", {0xAB}};
    return &app;
}

esp_err_t esp_read_mac(uint8_t *mac, int type)
{
    (void)type;
    memcpy(mac, "\x48\x27\xE2\x00\x0A\xFF", 6);
    return ESP_OK;
}

int64_t esp_timer_get_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

void microphone_start(void)
{
}

void microphone_read(int16_t samples[MICROPHONE_CHUNK_SAMPLES])
{
    static FILE *sound; /* the output of a command, if the environment names one */
    if (getenv("MICROPHONE")) {
        sound = sound ? sound : popen(getenv("MICROPHONE"), "r");
        if (fread(samples, sizeof *samples, MICROPHONE_CHUNK_SAMPLES, sound) != MICROPHONE_CHUNK_SAMPLES) {
            abort();
        }
        return;
    }
    poll(NULL, 0, 2);
    for (int16_t i = 0; i < MICROPHONE_CHUNK_SAMPLES; i++) {
        samples[i] = i;
    }
}

int main(void)
{
    app_main();
    pthread_exit(NULL);
}
