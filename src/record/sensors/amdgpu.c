#include "record/sensors/amdgpu.h"

#include "record/sensors/kernel_files.h"

#include <stdio.h>

struct card {
    uint32_t number;
    char *device, *hwmon; // folders; the second may be NULL
    char name[96];
};

typedef VECTOR(struct card) card_list;

static void add_card(card_list *cards, const char *folder)
{
    // Connectors, such as card0-DP-1, are listed beside their cards.
    char *end;
    uint32_t number = (uint32_t)strtoul(basename(folder) + strlen("card"), &end, 10);
    char text[1024];
    if (*end || !read_text(folder, "device/uevent", text, sizeof(text)) ||
        !strstr(text, "DRIVER=amdgpu\n"))
        return;
    struct card *card = vector_push(cards);
    *card = (struct card){ .number = number, .device = xasprintf("%s/device", folder) };
    read_text(card->device, "product_name", card->name, sizeof(card->name));
    card->name[strcspn(card->name, "\n")] = 0;
    if (!*card->name)
        snprintf(card->name, sizeof(card->name), "AMD GPU");
    autofree char *pattern = xasprintf("/sys/class/drm/card%u/device/hwmon/hwmon*", number);
    cleanup(globfree) glob_t hwmons = system_glob(pattern);
    if (hwmons.gl_pathc)
        card->hwmon = xstrdup(hwmons.gl_pathv[0]);
}

static void close_cards(void *state)
{
    card_list *cards = state;
    vector_for_each (card, cards) {
        free(card->device);
        free(card->hwmon);
    }
    vector_deinit(cards);
    free(cards);
}

static void *open_cards(void *argument)
{
    (void)argument;
    card_list *cards = xcalloc(1, sizeof(*cards));
    cleanup(globfree) glob_t folders = system_glob("/sys/class/drm/card[0-9]*");
    for (size_t i = 0; i < folders.gl_pathc; i++)
        add_card(cards, folders.gl_pathv[i]);
    if (cards->count)
        return cards;
    close_cards(cards);
    return NULL;
}

static void read_card(const struct card *card, struct round *round)
{
    // Some kernels wake a sleeping GPU to answer.
    char status[32];
    read_text(card->device, "power/runtime_status", status, sizeof(status));
    if (!strcmp(status, "suspended\n")) {
        round_add(round, SENSOR_GPU_LOAD, card->number, card->name, 0);
        return;
    }
    uint64_t value;
    if (read_number(card->device, "gpu_busy_percent", &value))
        round_add(round, SENSOR_GPU_LOAD, card->number, card->name, value);
    if (read_number(card->device, "mem_info_vram_used", &value))
        round_add(round, SENSOR_GPU_MEMORY, card->number, card->name, value);
    if (!card->hwmon)
        return;
    // Each model has one or both of each pair. Power is in microwatts.
    if (read_number(card->hwmon, "power1_average", &value) ||
        read_number(card->hwmon, "power1_input", &value))
        round_add(round, SENSOR_GPU_POWER, card->number, card->name, value / 1000);
    if (read_number(card->hwmon, "temp1_input", &value) ||
        read_number(card->hwmon, "temp2_input", &value))
        round_add(round, SENSOR_GPU_TEMPERATURE, card->number, card->name, value);
}

static void read_cards(void *state, struct round *round)
{
    const card_list *cards = state;
    vector_for_each (card, cards)
        read_card(card, round);
}

const struct sensor_source amdgpu_source = { .open = open_cards,
                                             .read = read_cards,
                                             .close = close_cards };
