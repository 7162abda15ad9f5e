"""Models as they are stored and used: reading text, the folder and its loader, and the API."""
