"""What follows from a student's records under the course's rules. It reads no clock or file."""
