"""The files of a thread: reading documents, seeing images, querying tables, drawing charts."""
