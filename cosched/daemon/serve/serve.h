/* The last stage: it keeps the totals, and tells users, the plugin and the log. */
#pragma once

#include "cosched/daemon/serve/books.h"

/* Logs nothing in a flip. */
void serve(struct books *books);

/* False for lack of memory. */
bool serve_add_step(struct books *books, const struct step *step, int plugin, bool has_old_clock);

/* A step that has rejoined hands back its noise so far. False for anything else, as at its end. */
bool serve_hear_plugin(struct books *books, const struct step *step);

/* Sends the last totals. */
void serve_remove_step(struct books *books, const struct step *step);

/* Tells the plugins that no other daemon is to follow us. */
void serve_farewell(struct books *books);

void serve_news(struct books *books, const struct news *news);
