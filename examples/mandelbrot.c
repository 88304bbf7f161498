// Renders the Mandelbrot set on several threads, with ranges and counters from ticktrail.h.
// Rows through the middle of the set cost far more than the others, as the timeline shows.
//
//     cc -O2 -pthread $(ticktrail flags) examples/mandelbrot.c -o mandelbrot
//     ticktrail record -- ./mandelbrot
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <ticktrail.h>

// A function that the compiler inlines is not a call, and so is not traced.
#define NOINLINE __attribute__((noinline))

enum {
    WIDTH = 640,
    HEIGHT = 480,
    BAND_ROWS = 16,
    BANDS = HEIGHT / BAND_ROWS,
    MAX_STEPS = 500,
    WORKERS = 3,
    FRAMES = 4
};

struct frame {
    double pixel_size;
    atomic_int next_band;
    atomic_int bands_done;
    int steps[HEIGHT][WIDTH];
};

static int steps_to_escape(double real, double imaginary)
{
    double x = 0, y = 0;
    int steps = 0;
    for (; steps < MAX_STEPS && x * x + y * y <= 4; steps++) {
        double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return steps;
}

NOINLINE static void render_row(struct frame *frame, int row)
{
    for (int column = 0; column < WIDTH; column++)
        frame->steps[row][column] =
            steps_to_escape(-0.75 + (column - WIDTH / 2.0) * frame->pixel_size,
                            (row - HEIGHT / 2.0) * frame->pixel_size);
}

NOINLINE static void render_band(struct frame *frame, int band)
{
    TICKTRAIL_PUSH("band", ticktrail_int("first row", band * BAND_ROWS));
    for (int row = 0; row < BAND_ROWS; row++)
        render_row(frame, band * BAND_ROWS + row);
    ticktrail_pop();
    ticktrail_counter("bands left", BANDS - ++frame->bands_done);
}

static void *work(void *argument)
{
    struct frame *frame = argument;
    for (int band; (band = frame->next_band++) < BANDS;)
        render_band(frame, band);
    return NULL;
}

// The calling thread is one of the workers.
NOINLINE static void render_frame(struct frame *frame)
{
    frame->next_band = frame->bands_done = 0;
    pthread_t threads[WORKERS - 1];
    int started = 0;
    while (started < WORKERS - 1 && pthread_create(&threads[started], NULL, work, frame) == 0)
        started++;
    work(frame);
    while (started)
        pthread_join(threads[--started], NULL);
}

NOINLINE static int count_inside(const struct frame *frame)
{
    int inside = 0;
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++)
            inside += frame->steps[row][column] == MAX_STEPS;
    return inside;
}

int main(void)
{
    static struct frame frame;
    for (int zoom = 1; zoom <= FRAMES; zoom++) {
        TICKTRAIL_PUSH("frame", ticktrail_int("zoom", zoom));
        frame.pixel_size = 4.0 / WIDTH / zoom;
        render_frame(&frame);
        int inside = count_inside(&frame);
        ticktrail_counter("pixels inside", inside);
        ticktrail_pop();
        printf("zoom %d: %d pixels inside the set\n", zoom, inside);
    }
    return 0;
}
