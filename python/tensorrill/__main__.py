from tensorrill.cli import main

main()
