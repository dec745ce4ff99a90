"""nbgrader's exchange, gradebook tables and Formgrader. It may call `classroom` and all below."""
