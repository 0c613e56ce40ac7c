const SCALE = 2.0;
