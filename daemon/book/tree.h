/* The stored part of the ledger's Merkle tree: nodes of 32 leaves and up. Smaller ones are hashed
 * again from the records, which lie together anyway. */
#ifndef SW_TREE_H
#define SW_TREE_H

#include "chain.h"
#include "ledger/merkle.h"

/* The context of both is a chain. */
merkle_source tree_source;
merkle_sink tree_sink;

#endif
