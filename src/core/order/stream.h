/* Streams and events.
 *
 * Each piece of work on a stream gets the next sequence number, so asking whether some work is over
 * is a comparison with the stream's `completed`. A CUDA event is recorded only when another stream,
 * or the host, has to wait for a sequence number. Such an event is called a marker.
 *
 * Functions that take `done` block if it is NULL. Otherwise they only ask, and set it. */
#pragma once

#include "core/order/queue.h"

typedef uint64_t SequenceNumber;

enum {
    STREAM_DEPTH = 1024, /* pieces of work that may be outstanding before the host waits */
    STREAM_MARKERS = 64,
};

typedef struct {
    SequenceNumber sequence; /* of the last work before the event */
    BackendHandle event;
} Marker;

typedef struct Stream {
    Device *device;
    size_t references; /* at 0 it is destroyed, once its work is over */
    struct Stream *prev, *next;
    BackendHandle object; /* NULL for the default stream */
    int priority;
    bool is_default;

    SequenceNumber submitted;
    SequenceNumber completed; /* as far as is known */
    SequenceNumber marked;    /* of the newest marker */
    /* How much of the default stream's work this stream has been made to wait for, and the
     * reverse. */
    SequenceNumber default_awaited, awaited_by_default;

    Marker markers[STREAM_MARKERS]; /* a ring, oldest first; the events are kept for reuse */
    unsigned first_marker, marker_count;

    struct Event *events; /* the script's that were recorded on it */

    const char *launches[STREAM_DEPTH]; /* kernel names by sequence number, for fault messages */
} Stream;

/* Whether work may still be running when it has been submitted. */
static inline bool stream_is_asynchronous(const Stream *stream)
{
    return stream->is_default ? stream->device->backend->is_asynchronous
                              : device_has_asynchronous_streams(stream->device);
}

/* Sets device->default_stream. */
bool stream_create_default(Device *device, Error *err);
/* The caller owns one reference. */
bool stream_create(Device *device, int priority, Stream **out, Error *err);
Stream *stream_retain(Stream *stream);
void stream_release(Stream *stream);

/* Asks every stream how far it has come, without blocking. Does nothing during a capture. */
bool streams_poll(Device *device, Error *err);
/* Sets *done if the work on every explicit stream is over, without blocking. */
bool streams_poll_explicit(Device *device, bool *done, Error *err);
/* Call this after a fault that the device has survived, with the kind of its error. It notes that
 * all work is over, and which events followed work that was lost. */
void streams_note_fault(Device *device, ErrorKind kind);
/* These note that all the work submitted so far is over. */
void stream_note_idle(Stream *stream);
void streams_note_idle(Device *device);
/* Destroys the streams that have no references and no outstanding work. */
void streams_sweep(Device *device);
void streams_destroy(Device *device);

bool stream_wait_idle(Stream *stream, bool *done, Error *err);
bool stream_wait_for(Stream *stream, SequenceNumber sequence, bool *done, Error *err);

/* Takes the next sequence number. The name is a kernel's, interned, or NULL for other work. */
static inline SequenceNumber stream_next_sequence(Stream *stream, const char *name)
{
    stream->launches[++stream->submitted % STREAM_DEPTH] = name;
    return stream->submitted;
}

/* Adds a marker, so that a wait for the work so far need not wait for later work too. Does nothing
 * during a capture. */
bool stream_mark(Stream *stream, Error *err);
/* Makes the waiter's later work come after the producer's work up to that number. One of the two
 * must be the default stream. */
bool stream_follow(Stream *waiter, Stream *producer, SequenceNumber sequence, Error *err);
/* Blocks if need be, to keep the outstanding work within STREAM_DEPTH. */
bool stream_throttle(Stream *stream, Error *err);
/* Records an event that the caller owns. Refused during a capture, as are the functions below that
 * record or wait on a stream. */
bool stream_record(Stream *stream, BackendHandle event, Error *err);

/* A script's event, which can be timed. It must stay at one address. */
typedef struct Event {
    Stream *stream; /* retained */
    SequenceNumber sequence;
    BackendHandle object;
    bool is_lost; /* a fault stopped the work before it, so every wait for it fails */
    struct Event *prev, *next;
} Event;

/* After success the caller must call event_destroy. */
bool event_record(Stream *stream, Event *out, Error *err);
void event_destroy(Event *event);
bool event_wait(const Event *event, bool *done, Error *err);
/* Waits for both events, which must be on one device. */
bool event_elapsed(const Event *from, const Event *to, double *seconds, Error *err);
/* Blocks the host instead, if the stream's backend cannot wait for that event. */
bool stream_wait_event(Stream *stream, const Event *event, Error *err);
