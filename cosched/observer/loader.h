/* Loads BPF programs into the kernel, and attaches them. A program that calls this links libbpf. */
#pragma once

#include "cosched/core/problem.h"

/* The Makefile compiles each NAME.bpf.c of this folder into one of these, as NAME_image. */
struct image {
    const void *bytes;
    size_t size;
};

extern const struct image scheduler_image;

struct attachment;

/*
 * Attaches every program by its section, which is tp/GROUP/NAME or raw_tp/NAME. More tracepoints
 * may follow after commas, and cost the verifier nothing. One that starts with ? is left out where
 * the kernel lacks it. A map of no size gets an entry for each possible CPU. Nothing is pinned, so
 * all goes when this process does. Returns NULL with the cause and its remedy.
 */
struct attachment *loader_attach(const struct image *image, struct problem *problem);

/* The descriptor of a map, which stays the attachment's, or -1. */
int loader_map(const struct attachment *attachment, const char *name);

/* Detaches the programs from all tracepoints but those that are kept, until the next is called. */
void loader_rest(struct attachment *attachment, bool (*keeps)(const char *tracepoint));
bool loader_resume(struct attachment *attachment);

/* The kernel takes tens of milliseconds over each classic tracepoint. Accepts NULL. */
void loader_detach(struct attachment *attachment);
