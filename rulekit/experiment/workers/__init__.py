"""Where jobs are computed: on local processes, or on a cluster."""
