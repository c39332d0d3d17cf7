CFLAGS = -O2

rod: main.o heat.o
	$(CC) $(CFLAGS) -o $@ $^

main.o heat.o: heat.h
