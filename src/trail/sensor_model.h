// What sensors measure. These numbers are stored in trails: add to the end of each list only.
#pragma once

enum sensor {
    // Of a process.
    SENSOR_CPU_TIME, // ns
    SENSOR_MINOR_FAULTS,
    SENSOR_MAJOR_FAULTS,
    SENSOR_CONTEXT_SWITCHES,
    SENSOR_READ, // bytes, as are the next four
    SENSOR_WRITTEN,
    SENSOR_STORAGE_READ,
    SENSOR_STORAGE_WRITTEN,
    SENSOR_MEMORY,
    // Of all recorded processes together. Its label is perf's name for it.
    SENSOR_COUNTER,
    // Of the machine, in kHz.
    SENSOR_CPU_FREQUENCY,
    SENSOR_TOP_CPU_FREQUENCY,
    // Of a GPU, whose name is the label.
    SENSOR_GPU_LOAD,        // percent
    SENSOR_GPU_MEMORY,      // bytes
    SENSOR_GPU_POWER,       // mW
    SENSOR_GPU_TEMPERATURE, // thousandths of a degree Celsius
    SENSOR_COUNT
};

enum reading_flags {
    READING_ESTIMATED = 1, // scaled up, because the counter had to share its hardware
};

#define sensor_is_of_process(sensor) ((sensor) <= SENSOR_MEMORY)
#define sensor_is_of_gpu(sensor) ((sensor) >= SENSOR_GPU_LOAD && (sensor) <= SENSOR_GPU_TEMPERATURE)

// A level holds throughout a stretch of time. The others are amounts, which add up.
#define sensor_is_level(sensor) ((sensor) == SENSOR_MEMORY || (sensor) > SENSOR_COUNTER)
