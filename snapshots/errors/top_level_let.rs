let scale = 2.0;
