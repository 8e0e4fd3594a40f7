#include "fake_esp_idf.h"

#include <assert.h>
#include <poll.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool xSemaphoreTake(SemaphoreHandle_t semaphore, TickType_t ticks)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    int64_t ns = deadline.tv_nsec + ticks * INT64_C(1000000);
    deadline.tv_sec += ns / 1000000000;
    deadline.tv_nsec = ns % 1000000000;
    return (ticks ? sem_timedwait(semaphore, &deadline) : sem_trywait(semaphore)) == 0;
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

struct fake_queue {
    sem_t items;
    size_t size, read_at, write_at;
    uint8_t bytes[];
};

QueueHandle_t xQueueCreate(size_t size, size_t item_bytes)
{
    assert(item_bytes == 1);
    QueueHandle_t queue = calloc(1, sizeof *queue + size);
    sem_init(&queue->items, 0, 0);
    queue->size = size;
    return queue;
}

size_t uxQueueMessagesWaiting(QueueHandle_t queue)
{
    int count;
    sem_getvalue(&queue->items, &count);
    return (size_t)count;
}

void xQueueSend(QueueHandle_t queue, const uint8_t *byte, TickType_t ticks)
{
    assert(ticks == 0);
    if (uxQueueMessagesWaiting(queue) < queue->size) {
        queue->bytes[queue->write_at++ % queue->size] = *byte;
        sem_post(&queue->items);
    }
}

bool xQueueReceive(QueueHandle_t queue, uint8_t *byte, TickType_t ticks)
{
    bool taken = xSemaphoreTake(&queue->items, ticks);
    if (taken) {
        *byte = queue->bytes[queue->read_at++ % queue->size];
    }
    return taken;
}

void fake_receive(QueueHandle_t ring, TickType_t ticks)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    uint8_t packet[64];

    poll(&input, 1, uxQueueMessagesWaiting(ring) ? 0 : (int)ticks);
    pthread_mutex_lock(&mutex);
    while (poll(&input, 1, 0) > 0) {
        ssize_t count = read(STDIN_FILENO, packet, sizeof packet);
        if (count <= 0) {
            _exit(0);
        }
        for (ssize_t i = 0; i < count; i++) {
            xQueueSend(ring, &packet[i], 0);
        }
    }
    pthread_mutex_unlock(&mutex);
}

size_t fake_read(QueueHandle_t ring, uint8_t *bytes, size_t size, TickType_t ticks)
{
    size_t count = 0;
    fake_receive(ring, ticks);
    while (count < size && xQueueReceive(ring, &bytes[count], 0)) {
        count++;
    }
    return count;
}

void esp_system_abort(const char *reason)
{
    dprintf(STDOUT_FILENO, "%s\r\n", reason);
    _exit(1);
}

const esp_app_desc_t *esp_app_get_description(void)
{
    static const esp_app_desc_t app = {"1.0", "cores3_rig", {0xAB}}, unhashed = {"1.0", "cores3_rig", {0}};
    return getenv("NO_ELF_HASH") ? &unhashed : &app;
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

int main(void)
{
    app_main();
    pthread_exit(NULL);
}
