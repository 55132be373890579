//! What a code object's code means: listings, and source that rebuilds it.
