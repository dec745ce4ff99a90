"""The record of students, attempts, results and marks: the database and state/.

It applies no rule about marks, and grades nothing.
"""
