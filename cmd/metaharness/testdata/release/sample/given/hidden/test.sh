grep hello greeting
