// docs/jobs.md describes every key. Scripts depend on them: add, but never rename.
#include "report/job/places.h"
#include "report/job/views.h"

static void set_count(json_t *row, const char *key, uint64_t count)
{
    json_object_set_new(row, key, json_count(count));
}

static json_t *json_ranks(const struct rank_set *ranks)
{
    json_t *list = json_array();
    vector_for_each (run, &ranks->runs)
        for (uint32_t rank = run->first; rank <= run->last; rank++)
            json_array_append_new(list, json_count(rank));
    return list;
}

static json_t *json_spread(const struct job_figures *job, const struct rank_spread *spread)
{
    return json_pack("{so so so so so sf}", "min", json_count(spread->min), "mean",
                     json_count(spread_mean(job, spread)), "max", json_count(spread->max),
                     "min_rank", json_count(spread->min_rank), "max_rank",
                     json_count(spread->max_rank), "imbalance", spread_imbalance(job, spread));
}

static void write_ranks(struct json_writer *writer, const struct view *view)
{
    static const char *const loads[LOAD_KIND_COUNT] = { [LOAD_OUTSIDE_MPI] = "outside_mpi",
                                                        [LOAD_KERNELS] = "kernels",
                                                        [LOAD_CPU] = "cpu",
                                                        [LOAD_ELAPSED] = "elapsed" };
    const struct job_figures *job = &view->profile->job;
    write_member(writer, "summaries_used", json_count(job->summary_count));
    write_member(writer, "load", json_string(loads[job->load_kind]));
    write_member(writer, "load_ns", json_spread(job, &job->load));
    begin_list(writer, "ranks");
    vector_for_each (use, &job->ranks) {
        json_t *row =
            json_pack("{so so so}", "rank", json_count(use->rank), "file", json_count(use->source),
                      "host", json_text(view->catalog->sources[use->source].host));
        set_count(row, "load_ns", rank_load_ns(job, use));
        set_count(row, "time_ns", use->time_ns);
        set_count(row, "mpi_ns", use->mpi_ns);
        set_count(row, "messages_sent", use->sent.count);
        set_count(row, "bytes_sent", use->sent.size_bytes);
        set_count(row, "messages_received", use->received.count);
        set_count(row, "bytes_received", use->received.size_bytes);
        set_count(row, "collectives", use->collective.count);
        set_count(row, "collective_bytes", use->collective.size_bytes);
        write_row(writer, row);
    }
    end_list(writer);
}

static json_t *json_name(const struct view *view, uint32_t name)
{
    return json_pack("{so so}", "name", json_text(view->catalog->names[name].text), "name_id",
                     json_count(name));
}

static void write_section(struct json_writer *writer, const struct view *view,
                          const struct job_section *section)
{
    const char *const keys[MEASURE_COUNT] = { [MEASURE_CALLS] =
                                                  section->is_sampled ? "samples" : "calls",
                                              [MEASURE_TOTAL] = "total_ns",
                                              [MEASURE_SELF] = "self_ns" };
    cleanup(name_list_deinit) struct name_list names = job_section_names(view, section, NO_LIMIT);
    begin_list(writer, section->key);
    for (size_t i = 0; i < names.count; i++) {
        const struct name_spread *spread = job_spread_of(view, section, names.items[i]);
        json_t *row = json_name(view, names.items[i]);
        set_count(row, "rank_count", spread->rank_count);
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            json_object_set_new(row, keys[measure],
                                json_spread(&view->profile->job, &spread->measures[measure]));
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_matrix(struct json_writer *writer, const struct job_figures *job)
{
    write_member(writer, "ranks_per_cell", json_count(job->ranks_per_cell));
    begin_list(writer, "matrix");
    vector_for_each (cell, &job->matrix)
        write_row(writer, json_pack("{so so so so}", "from", json_count(cell->from), "to",
                                    json_count(cell->to), "messages", json_count(cell->sent.count),
                                    "bytes", json_count(cell->sent.size_bytes)));
    end_list(writer);
}

static void write_group(struct json_writer *writer, const struct view *view,
                        const struct rank_group *group)
{
    static const char *const kinds[PLACE_KIND_COUNT] = {
        [PLACE_CALLS] = "calls",   [PLACE_WAIT] = "wait",       [PLACE_SAMPLE] = "last_sample",
        [PLACE_EXITED] = "exited", [PLACE_UNKNOWN] = "unknown",
    };
    struct json_writer members = begin_row(writer);
    write_member(&members, "ranks", json_ranks(&group->ranks));
    write_member(&members, "waiting_for", json_ranks(&group->peers));
    write_member(&members, "kind", json_string(kinds[group->kind]));
    write_member(&members, "odd", json_boolean(group->is_odd));
    write_member(&members, "signal",
                 group->crash_signal ? json_integer(group->crash_signal) : json_null());
    begin_list(&members, "frames");
    uint32_t name;
    for (size_t i = 0; (name = rank_group_frame(group, i)) != TIMELINE_NONE; i++)
        write_row(&members, json_name(view, name));
    end_list(&members);
    end_object(&members);
}

static void write_places(struct json_writer *writer, const struct view *view)
{
    cleanup(rank_groups_deinit) rank_groups groups = rank_groups_of(view->profile);
    cleanup(rank_set_deinit) struct rank_set odd = odd_ranks(&groups);
    write_member(writer, "odd_ranks", json_ranks(&odd));
    begin_list(writer, "stacks");
    vector_for_each (group, &groups)
        write_group(writer, view, group);
    end_list(writer);
}

void job_write_json(struct json_writer *writer, const struct timeline_catalog *catalog,
                    const struct view *view)
{
    if (!catalog->job_size)
        return;
    struct json_writer members = begin_object(writer, "job");
    write_member(&members, "size", json_count(catalog->job_size));
    write_member(&members, "missing_ranks", json_ranks(&catalog->missing_ranks));
    cleanup(rank_set_deinit) struct rank_set cut = job_cut_ranks(catalog);
    write_member(&members, "cut_ranks", json_ranks(&cut));
    begin_list(&members, "unreadable");
    for (size_t i = 0; i < catalog->unreadable_count; i++)
        write_row(&members, json_text(catalog->unreadable[i]));
    end_list(&members);
    if (view && view->profile->job.ranks.count) {
        write_ranks(&members, view);
        for (size_t i = 0; i < JOB_SECTION_COUNT; i++)
            write_section(&members, view, &job_sections[i]);
        write_matrix(&members, &view->profile->job);
        if (view->options->stacks)
            write_places(&members, view);
    }
    end_object(&members);
}
