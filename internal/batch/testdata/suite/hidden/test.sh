grep hello greeting.txt
