from svmgrade.cli import main

main()
