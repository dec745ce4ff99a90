"""Other people's folders, tables and files, in and out. No rule about marks lives here."""
