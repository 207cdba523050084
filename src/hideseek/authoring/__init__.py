"""Users' own tasks, and adapters between our environments and other libraries."""
