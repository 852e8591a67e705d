/* Keeps the stored words of each state's engine up to date, in the background: a worker finds and
 * computes those that are behind, a few at a time, and the writer only stores them. Nothing reads
 * them back; they are there for whoever opens the database. */
#ifndef SW_ENGINES_H
#define SW_ENGINES_H

#include "service.h"

/* A job that makes one pass over the states, or NULL if none is due. The caller frees it. */
job *engines_job_new(service *s);

#endif
