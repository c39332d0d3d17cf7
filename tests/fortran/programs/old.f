C     FIXED FORM, AS IT WAS PUNCHED                                     OLD00010
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)                               OLD00020
      INCLUDE 'old.inc'                                                 OLD00030
      DIMENSION X(5), SIN(2)                                            OLD00040
      REAL*8 HALF                                                       OLD00050
      DATA SIN /0.25D0, 0.75D0/                                         OLD00060
      HALF(T) = T / 2                                                   OLD00070
      S = 0                                                             OLD00080
      DO10I=1,5                                                         OLD00090
   10 X(I) = DBLE(I) / 7 + SIN(2)                                       OLD00100
      DO 20 I = 1, 5                                                    OLD00110
      DO 20 J = 1, I                                                    OLD00120
         S = S + X(I)                                                   OLD00130
     1         * X(J)   ! A COMMENT                                     OLD00140
   20 CONTINUE                                                          OLD00150
      DO 30 K = 1.5                                                     OLD00160
      I F (S . GT . 1 0.0 D0) GO TO 40                                  OLD00170
      S = S * GAIN                                                      OLD00180
   40 IF (S - 1) 50, 50, 60                                             OLD00190
   50 S = -S                                                            OLD00200
   60 CALL SHOW(S * 2, *70)                                             OLD00210
   70 WRITE (*, 80) HALF(S), F(S), DO30K * S                            OLD00220
   80 FORMAT (5HIT'S!, 3F22.16, ' A CONTINUED                           OLD00230
     $STRING')                                                          OLD00240
      END                                                               OLD00250
      DOUBLEPRECISIONFUNCTIONF(X)                                       OLD00260
      DOUBLE PRECISION X, DSQRT                                         OLD00270
      F = DSQ                                                           OLD00280
     +RT(X) - DMAX1(X, 1.0D0) * X + X * X * X + X * X - X / 3 + X * X*X OLD00290
      END                                                               OLD00300
      SUBROUTINE SHOW(X, *)                                             OLD00310
      REAL*8 X                                                          OLD00320
      PRINT *, X + 1                                                    OLD00330
      RETURN 1                                                          OLD00340
      END                                                               OLD00350
