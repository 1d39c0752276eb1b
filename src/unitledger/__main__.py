from unitledger.cli import main

main()
