"""Times and memory, against targets and other libraries."""
