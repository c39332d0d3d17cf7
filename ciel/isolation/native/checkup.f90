! `ciel doctor` builds this, and links it with the C that promoted Fortran calls.
program checkup
end program
