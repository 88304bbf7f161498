// The least that a CUPTI tracer can cost: it asks for kernel records and throws them away.
#include <cupti.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 1 << 20
};

// Reuse keeps page faults out of the floor.
static uint8_t *_Atomic spare;

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = atomic_exchange(&spare, NULL);
    if (!*buffer)
        *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void take_buffer_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                             size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(atomic_exchange(&spare, buffer));
}

int InitializeInjection(void)
{
    if (cuptiActivityRegisterCallbacks(lend_buffer, take_buffer_back) != CUPTI_SUCCESS ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS)
        abort();
    return 1;
}
