"""What all queries stand on: connections, the schema, the head of the log, and leases."""
