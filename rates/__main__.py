from rates.cli import main

main()
