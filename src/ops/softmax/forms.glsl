#define PLAIN 0
#define LOG 1
#define SAFE 2
