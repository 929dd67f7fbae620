/* Words and rows that the text and HTML reports share. Free the strings. */
#pragma once

#include "model/summary.h"

/* One line of a device's breakdown. */
struct share {
    const char *id;
    const char *label;
    int64_t time;
    bool is_input;
    const char *explanation;
};

enum {
    MAX_SHARES = CAUSES + 3,
    LISTED_DEVICES = 8, /* more are shown as one */
    LISTED_RANKS = 10,
};

/* The busy time, then the idle causes by size. Leaves out what would round to 0%. */
size_t device_shares(const struct device_time *time, struct share shares[MAX_SHARES]);

char *device_title(const struct device_summary *device);
const char *total_title(const struct summary *summary);

/* All of them if they are few, and otherwise those that lose most. Returns their count. */
size_t ranks_to_list(const struct summary *summary, const struct rank_summary *rows[LISTED_RANKS]);
int64_t rank_waiting(const struct device_time *time);
const char *rank_remark(const struct rank_summary *rank);
char *rank_spread_sentence(const struct summary *summary);

char *window_phrase(const struct summary *summary);
char *mount_phrase(const struct mount_summary *mount);
const char *driver_name(enum card_driver driver);
char *card_phrase(const struct card_summary *card);
char *ending_phrase(const struct run_facts *run);

/* NULL if the place had no asynchronous requests. */
char *request_latency_phrase(const struct summary *summary, const struct place_summary *place);

/* Of the reads that are most of the place's. */
int64_t median_read_time(const struct place_summary *place);

extern const char *const change_ids[CHANGES];

/* The change, with its amount. */
char *change_phrase(const struct summary *summary, enum change change);
const char *limit_phrase(enum limit limit);

/* Whether a report lists the change: a healthy job gets no advice. */
bool change_is_news(const struct summary *summary, enum change change);

enum phase_topic {
    TOPIC_STEPS,
    TOPIC_METRIC,
    TOPIC_COLD_EPOCH,
    TOPIC_CHANGE,
    TOPIC_STAGES,
    TOPIC_START,
    TOPIC_FORECAST,
    PHASE_TOPICS,
};

/* Both give NULL where there is nothing to say. */
char *cache_forecast_sentence(const struct data_set_summary *data);
void phase_sentences(const struct summary *summary, char *sentences[PHASE_TOPICS]);

/* How many files a place has, and their pattern. */
/* The folder and a pattern of its files, which may be NULL. */
char *files_in(const struct place_summary *place, const char *pattern);
char *files_phrase(const struct place_summary *place);

char *replay_sentences(const struct replay_summary *replay);
char *assumed_sentence(const struct assumed_storage *storage);

/* Why the gains' ranges are wide, or NULL. */
char *range_sentence(const struct summary *summary);
