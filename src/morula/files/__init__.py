"""Reading and writing files. Libraries decode and parse; morula decides where the table starts and ends."""
