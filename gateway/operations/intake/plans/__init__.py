"""Filing a plan: each of its steps passes the gate, and one operation stands for them all."""
