"""What goes on only while a course is served: uploads, marking by question, and requests."""
