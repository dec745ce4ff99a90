"""Canvas, Moodle and Gradescope files, in and out. It may call `classroom` and all below."""
